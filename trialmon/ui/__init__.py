"""What every page shares: the layout, the stylesheet, forms, and blocks drawn as HTML."""
