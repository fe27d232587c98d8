from jaxod.cli import main

main(prog_name="jaxod")
