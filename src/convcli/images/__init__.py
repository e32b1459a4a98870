"""Opening, filtering and saving pictures, and drawing sheets, plots and animations."""
