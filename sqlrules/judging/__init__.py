"""How good a model is and why it answers as it does. The engine counts; this adds the counts up."""
