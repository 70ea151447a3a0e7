"""What a server shows: one session, or a folder of them."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from asd_stream.streamer.session.handle import SessionHandle
from asd_stream.streamer.session.library import SessionLibrary

Site = SessionHandle | SessionLibrary


def borrow(site: Site, query: Mapping[str, str]) -> AbstractContextManager[SessionHandle]:
    """The session that a request is about. Entering and leaving may block, so keep them off the event loop."""
    return site.borrow(query.get("session", "")) if isinstance(site, SessionLibrary) else nullcontext(site)
