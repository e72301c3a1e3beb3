"""Texture features of a spectrogram, and altered copies of one."""
