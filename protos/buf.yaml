version: v2
lint:
  use: [STANDARD, COMMENTS]
  # The folder is the Python package that the generated code lives in.
  except: [PACKAGE_DIRECTORY_MATCH]
breaking:
  use: [FILE]
