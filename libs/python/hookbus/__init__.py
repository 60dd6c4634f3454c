"""Write hookbus hooks in Python."""
