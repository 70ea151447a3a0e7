"""Turn recordings, transcripts and manifests into a study: session folders, a table and a cohort page."""
