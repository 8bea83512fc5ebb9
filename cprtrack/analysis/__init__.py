"""What is made of finished results: measures, reports and exports."""
