"""The append-only ledger of participants, outcomes and totals."""
