EXPECTED = {"ledger:series": {"officer", "reviewer"}}
