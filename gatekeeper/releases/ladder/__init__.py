"""The contest server: following its battles, uploading to it and rolling back."""
