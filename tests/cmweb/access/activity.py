EXPECTED = {f"activity:{name}": {"auditor"} for name in ("log", "export", "export-exact", "verify")}
