if(TARGET backend_emulated)
  add_dependencies(test_kv backend_emulated)
endif()
