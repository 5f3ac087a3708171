"""Desktop integration: user directories, preferences, the theme, dialogs and background tasks."""
