/* An AVL tree. Reads numbers: a positive one is inserted, and a negative one removes its opposite. */
#include <stdio.h>
#include <stdlib.h>

typedef struct Tree { int key, height; struct Tree *left, *right; } Tree;

static int height(const Tree *t) { return t ? t->height : 0; }

static Tree *measured(Tree *t) {
    t->height = 1 + (height(t->left) > height(t->right) ? height(t->left) : height(t->right));
    return t;
}

static Tree *turn_right(Tree *t) {
    Tree *top = t->left;
    t->left = top->right;
    top->right = measured(t);
    return measured(top);
}

static Tree *turn_left(Tree *t) {
    Tree *top = t->right;
    t->right = top->left;
    top->left = measured(t);
    return measured(top);
}

static Tree *balanced(Tree *t) {
    int lean = height(t->left) - height(t->right);
    if (lean > 1) {
        if (height(t->left->left) < height(t->left->right)) t->left = turn_left(t->left);
        return turn_right(t);
    }
    if (lean < -1) {
        if (height(t->right->right) < height(t->right->left)) t->right = turn_right(t->right);
        return turn_left(t);
    }
    return measured(t);
}

Tree *insert(Tree *t, int key) {
    if (!t) {
        if (!(t = calloc(1, sizeof *t))) exit(1);
        t->key = key;
    } else if (key < t->key) {
        t->left = insert(t->left, key);
    } else if (key > t->key) {
        t->right = insert(t->right, key);
    }
    return balanced(t);
}

Tree *erase(Tree *t, int key) {
    if (!t) return NULL;
    if (key < t->key) {
        t->left = erase(t->left, key);
    } else if (key > t->key) {
        t->right = erase(t->right, key);
    } else if (t->left && t->right) {
        const Tree *next = t->right;
        while (next->left) next = next->left;
        t->key = next->key;
        t->right = erase(t->right, t->key);
    } else {
        Tree *child = t->left ? t->left : t->right;
        free(t);
        return child;
    }
    return balanced(t);
}

void show(const Tree *t, int depth) {
    if (!t) return;
    show(t->left, depth + 1);
    printf("%*d\n", 3 * depth, t->key);
    show(t->right, depth + 1);
}

int main(void) {
    Tree *root = NULL;
    int key;
    while (scanf("%d", &key) == 1) root = key < 0 ? erase(root, -key) : insert(root, key);
    show(root, 1);
    return 0;
}
