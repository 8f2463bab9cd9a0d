def pytest_addoption(parser):
    parser.addoption("--installed-in", metavar="FOLDER", required=True, help="What scripts/check-install has filled.")
