"""Results as people read them: tables, working, LaTeX and progress."""
