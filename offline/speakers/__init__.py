"""Train and evaluate a ProtoNet on a site's own sessions, and enroll voices."""
