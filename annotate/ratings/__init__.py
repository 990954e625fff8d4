"""Human evaluation of systems' answers, as in the TOAST paper: blind ratings from 1 to 5."""
