"""The bundled allocation rules."""
