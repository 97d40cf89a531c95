"""The committee's review of a look, its recommendation and the sponsor's decision."""
