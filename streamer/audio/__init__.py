"""Samples in, at 16 kHz and on one clock: from a microphone or from any file that FFmpeg decodes."""
