void nearest(float **feature, int npoints, int nfeatures, int *membership) {
    for (int i = 0; i < npoints; i++) membership[i] = feature[i][0] > feature[i][nfeatures - 1];
}
