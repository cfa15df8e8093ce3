"""A monitoring run from end to end: opens the audit, streams the new rows and judges each period."""
