"""The compiled action selection that all policies share."""
