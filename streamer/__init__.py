"""The pipeline, and all that runs and stores one session.

Audio passes through `audio`, `segmenting`, `asr`, `speakers`, `conversation` and `scoring`. `engine` and `analysis`
join those stages up. Their `events` are logged by `storage`, and add up to the session's `state`. `session` owns a
running or reviewed session and applies `corrections` to it, and `web` shows it.
"""
