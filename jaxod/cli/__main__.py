from jaxod.cli import run

run()
