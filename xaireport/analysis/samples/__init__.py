"""What the rows look like, and whether the test rows make a fair test."""
