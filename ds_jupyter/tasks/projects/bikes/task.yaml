goal: >-
  Lower the mean absolute error with which model.ipynb predicts bike rentals. Learn from train.csv alone, with the
  packages that are installed and a fixed seed for any randomness. Keep a run to a few seconds. Try one change at a
  time, tune the settings of what you keep, and say which changes mattered.
reference: The formula behind the data has an error of 7.3 on the validation hours, and 7.0 on the held-out ones.
baseline:
  command: model.ipynb
  evaluator: python evaluate.py validation
  metrics: [mae:min]
  deterministic: true
  protect: [train.csv, validation.csv, validation_rentals.csv, held_out.csv]
  held_out: python evaluate.py held_out
  held_out_files: [held_out_rentals.csv]
