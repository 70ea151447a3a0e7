"""Join sessions to the codes that examiners gave them."""
