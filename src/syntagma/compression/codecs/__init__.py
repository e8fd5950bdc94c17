"""The codecs. Each turns one block into a payload and back."""
