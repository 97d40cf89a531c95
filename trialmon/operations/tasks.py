from .probes import answer

__all__ = ["answer"]
