module example.org/node
