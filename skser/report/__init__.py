"""One self-contained web page of an evaluation's figures and worst errors."""
