from gatelist.cli.main import main

raise SystemExit(main())
