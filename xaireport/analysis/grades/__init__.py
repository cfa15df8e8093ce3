"""The tests that supervisors ask for: of rating grades, and of pools of a fraction such as LGD."""
