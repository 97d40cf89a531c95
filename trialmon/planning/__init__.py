"""The Design page: operating characteristics and calibration, computed by workers."""
