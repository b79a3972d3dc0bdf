"""What people read: the summary, the methods text, the page and exports."""
