"""What each kind of layer does to a size, and what it holds: functions from shapes to an Effect."""
