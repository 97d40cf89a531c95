"""The protocol editor: forms built from the declarations of the protocol and its plugins."""
