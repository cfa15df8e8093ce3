"""The flow of an audit: `prepare` makes a `Study`, and `run` takes it through the steps of `plan`."""
