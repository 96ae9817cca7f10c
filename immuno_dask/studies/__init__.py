"""Study files, and the work that joins the parts."""
