// Reductions over a workgroup that hold at any subgroup size. Every thread must call them, and
// each gets the result. They contain barriers.
#extension GL_KHR_shader_subgroup_arithmetic : require

// One for each subgroup; the runtime takes no device with fewer than four threads in one.
shared vec4 subgroup_results[(kWorkgroup + 3) / 4];

void publish(vec4 result) {
  barrier();
  if (subgroupElect()) subgroup_results[gl_SubgroupID] = result;
  barrier();
}

vec4 workgroup_max(vec4 value) {
  publish(subgroupMax(value));
  for (uint i = 0; i < gl_NumSubgroups; ++i) value = max(value, subgroup_results[i]);
  return value;
}

vec4 workgroup_sum(vec4 value) {
  publish(subgroupAdd(value));
  vec4 sum = vec4(0);
  for (uint i = 0; i < gl_NumSubgroups; ++i) sum += subgroup_results[i];
  return sum;
}
