"""Live allocation: a site enrols a participant and is told the treatment."""
