pipelines:
  default:
    description: Four bundled kernels, rewritten from recorded replies, checked and timed here.
    kernels: [suite:matmul, suite:stencil, suite:reduction, suite:transpose]
    model: replay:suite
