"""What the GAN trainers share. Recipes, flags, data, previews and `trainer` know no framework."""
