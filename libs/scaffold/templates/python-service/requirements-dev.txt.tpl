# For the tests and your editor. The worker brings its own copy of the library.
./node_modules/hookbus/libs/python
pytest
