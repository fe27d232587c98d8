"""What a fit and a comparison hold, how they print, and how they are stored."""
