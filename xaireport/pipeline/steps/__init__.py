"""What the audit's steps do, by subject. `plan.py` names them and puts them in order."""
