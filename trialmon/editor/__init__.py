"""The protocol editor, and amendments to a locked protocol."""
