from jumar._cli import main

main()
