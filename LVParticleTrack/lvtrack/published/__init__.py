"""The methods of the two papers: Imanirad 2006, and Zhu et al. 2008."""
