"""Users' files: mapping their columns, previewing them, and storing them."""
